package yamlfile

import (
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

// plainTags restate what a value's form already says.
var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}

// fill copies node into v, with aliases and merge keys resolved. Counting as it
// copies stops a file whose aliases multiply.
func (f *File) fill(v *Value, node *yaml.Node, depth int) *Error {
	use := node
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	f.values++
	f.textBytes += len(v.Name) + len(node.Value)
	switch {
	case depth > maxDepth:
		return f.errorAt(use.Line, use.Column, "nested more than %d deep: flatten it, or remove an alias that stands inside its own anchor", maxDepth)
	case f.values > maxValues || f.textBytes > maxTextBytes:
		return f.errorAt(use.Line, use.Column, "with its aliases expanded, the file passes the limit of %s values or %s of text: use fewer aliases within aliases",
			humanize.Comma(maxValues), humanize.IBytes(maxTextBytes))
	}
	v.Pos = f.position(use.Line, use.Column)
	tagged := node.Style&yaml.TaggedStyle != 0
	if tagged && (node.Tag != plainTag || f.options.Only == nil) && !slices.Contains(plainTags, node.Tag) {
		v.Errorf("has a YAML tag, which is not supported: remove it, or quote a value that begins with !")
	}
	switch {
	case node.Kind == yaml.MappingNode:
		v.kind = mapping
		return f.fillMap(v, node, depth)
	case node.Kind == yaml.SequenceNode:
		v.kind = list
		for i, itemNode := range node.Content {
			item := v.child(strconv.Itoa(i), f.position(itemNode.Line, itemNode.Column))
			v.children = append(v.children, item)
			if fatal := f.fill(item, itemNode, depth+1); fatal != nil {
				return fatal
			}
		}
	case node.Tag != "!!null":
		v.kind, v.text = scalar, node.Value
		v.quoted = node.Tag == "!!str" && node.Style != 0
	}
	return nil
}

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" }

func (f *File) fillMap(v *Value, node *yaml.Node, depth int) *Error {
	// A map's own keys win over merged ones, wherever they stand.
	taken := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		if key := pair[0]; taken[keyText(key)] == nil {
			taken[keyText(key)] = key
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		field := v.child(keyText(key), f.position(key.Line, key.Column))
		if fatal := f.fill(field, pair[1], depth+1); fatal != nil {
			return fatal
		}
		switch first := taken[field.Name]; {
		case isMergeKey(key):
			for _, merged := range mergedFields(field) {
				if taken[merged.Name] == nil {
					taken[merged.Name], merged.parent = key, v
					v.children = append(v.children, merged)
				}
			}
		case key.Kind != yaml.ScalarNode && (key.Alias == nil || key.Alias.Kind != yaml.ScalarNode):
			f.Addf(field.NamePos, "a key must be a name, not a map or a list: quote it, or fill in a {{…}} template first")
		case first != key:
			f.Addf(field.NamePos, "duplicate key %q, first on line %d: remove or rename one of them", field.Name, first.Line)
		default:
			v.children = append(v.children, field)
		}
	}
	return nil
}

func keyText(key *yaml.Node) string {
	if key.Kind == yaml.AliasNode {
		return key.Alias.Value
	}
	return key.Value
}

// mergedFields returns what a merge key brings, the first map's fields first.
func mergedFields(merge *Value) (fields []*Value) {
	for _, source := range merge.List() {
		if source.kind != mapping {
			merge.Errorf("must be a map or a list of maps, as in <<: *defaults")
			continue
		}
		fields = append(fields, source.children...)
	}
	return fields
}
