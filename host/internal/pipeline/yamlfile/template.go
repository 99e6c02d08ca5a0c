package yamlfile

import (
	"maps"
	"strings"
)

// Template returns a copy of v in which each value with ${…} is as it was written.
func (v *Value) Template() *Value {
	template := *v
	template.children = nil
	for _, child := range v.children {
		template.children = append(template.children, child.Template())
	}
	if v.written != "" {
		template.text, template.quoted = v.written, true
	}
	return &template
}

// Substitutions maps each text that came into v from a variable or a file to its ${…}.
func (v *Value) Substitutions() map[string]string {
	all := maps.Collect(maps.All(v.substituted))
	for _, child := range v.children {
		maps.Copy(all, child.Substitutions())
	}
	return all
}

// Fill expands v without reading a variable or a file: each value with ${…} is
// taken from the first of sources that has it written alike in the same place.
// It returns the values that none has.
func (v *Value) Fill(sources []*Value) (unfilled []*Value) {
	for _, child := range v.children {
		var below []*Value
		for _, source := range sources {
			if field, found := source.Lookup(child.Name); found {
				below = append(below, field)
			}
		}
		unfilled = append(unfilled, child.Fill(below)...)
	}
	if v.kind != scalar || !strings.Contains(v.text, "${") {
		return unfilled
	}
	for _, source := range sources {
		if source.written == v.text {
			v.written, v.text, v.quoted, v.secret = v.text, source.text, source.quoted, source.secret
			v.substituted = source.substituted
			return nil
		}
	}
	if strings.Count(v.text, "${") > strings.Count(v.text, "$${") {
		return []*Value{v}
	}
	v.written, v.text = v.text, strings.ReplaceAll(v.text, "$${", "${")
	return nil
}
