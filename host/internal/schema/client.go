package schema

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"
)

// maxReferences bounds the schemas that one refers to, directly or not.
const maxReferences = 1000

// denial is the registry's considered no. Any other error is an outage.
type denial string

func (d denial) Error() string { return string(d) }

func denialf(format string, args ...any) error { return denial(fmt.Sprintf(format, args...)) }

// client asks one node of the registry.
type client struct{ sr *sr.Client }

func (c client) byID(ctx context.Context, id uint32) (answer, error) {
	unknown := denialf("the schema registry has no schema with id %d", id)
	if id > math.MaxInt32 {
		return answer{}, unknown
	}
	schema, err := c.sr.SchemaByID(ctx, int(id))
	if err != nil {
		return answer{}, ifAbsent(err, unknown)
	}
	return c.complete(ctx, int(id), schema)
}

func (c client) latest(ctx context.Context, subject string) (answer, error) {
	latest, err := c.sr.SchemaByVersion(ctx, subject, -1)
	if err != nil {
		return answer{}, ifAbsent(err, denialf(
			"the schema registry has no subject %q: register a schema, or give the plugin schema: FILE and register: true", subject))
	}
	return c.complete(ctx, latest.ID, latest.Schema)
}

// complete fetches all that schema refers to.
func (c client) complete(ctx context.Context, id int, schema sr.Schema) (answer, error) {
	if schema.Schema == "" {
		return answer{}, errors.New("the answer holds no schema")
	}
	found := answer{ID: &id, Type: schema.Type.String(), Schema: schema.Schema}
	seen := map[string]bool{}
	var add func([]sr.SchemaReference) error
	add = func(references []sr.SchemaReference) error {
		for _, ref := range references {
			if seen[ref.Name] {
				continue
			}
			if seen[ref.Name] = true; len(seen) > maxReferences {
				return denialf("schema %d has more than %d references", id, maxReferences)
			}
			// Old records outlive the deletion of a version that their schema uses.
			used, err := c.sr.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
			if err != nil {
				return ifAbsent(err, denialf("schema %d refers to version %d of %q, which the schema registry lacks", id, ref.Version, ref.Subject))
			}
			if err := add(used.References); err != nil {
				return err
			}
			found.References = append(found.References, reference{ref.Name, used.Schema.Schema})
		}
		return nil
	}
	err := add(schema.References)
	return found, err
}

// file finds the id of a file under a subject. As with Confluent's serializers,
// the subject of an import is its name.
func (c client) file(ctx context.Context, k key) (answer, error) {
	versions := map[string]int{}
	place := func(subject string, s source) (sr.SubjectSchema, error) {
		schema := sr.Schema{Schema: s.text, Type: k.kind}
		for _, name := range s.imports {
			schema.References = append(schema.References, sr.SchemaReference{Name: name, Subject: name, Version: versions[name]})
		}
		return c.place(ctx, subject, s.name, schema, k.register)
	}
	for _, imported := range k.file.imported {
		placed, err := place(imported.name, imported)
		if err != nil {
			return answer{}, err
		}
		versions[imported.name] = placed.Version
	}
	placed, err := place(k.subject, k.file.source)
	return k.file.answer(&placed.ID, k.kind), err
}

// place looks first, so that a schema which is there needs no right to write.
func (c client) place(ctx context.Context, subject, name string, schema sr.Schema, register bool) (sr.SubjectSchema, error) {
	placed, err := c.sr.LookupSchema(ctx, subject, schema)
	if isAbsent(err) {
		if !register {
			return placed, denialf("subject %q does not have the schema in %s: register it, or set register: true", subject, name)
		}
		if _, err = c.sr.RegisterSchema(ctx, subject, schema, -1, -1); err == nil {
			placed, err = c.sr.LookupSchema(ctx, subject, schema)
		}
		if isAbsent(err) {
			return placed, fmt.Errorf("subject %q does not yet show what was registered", subject)
		}
	}
	if response, ok := errors.AsType[*sr.ResponseError](err); ok && isRejection(response) {
		return placed, denialf("the schema registry refused %s under subject %q: %s", name, subject, response.Message)
	}
	return placed, err
}

// isAbsent goes by the registry's own codes, because a proxy or a wrong URL gives a 404 too.
func isAbsent(err error) bool {
	response, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return false
	}
	known := response.SchemaError()
	return errors.Is(known, sr.ErrSubjectNotFound) || errors.Is(known, sr.ErrVersionNotFound) || errors.Is(known, sr.ErrSchemaNotFound)
}

func ifAbsent(err, denied error) error {
	if isAbsent(err) {
		return denied
	}
	return err
}

// isRejection leaves out a registry that is read-only, which may be for maintenance.
func isRejection(response *sr.ResponseError) bool {
	rejected := response.StatusCode == http.StatusConflict || response.StatusCode == http.StatusUnprocessableEntity
	return rejected && response.ErrorCode != 0 && !errors.Is(response.SchemaError(), sr.ErrOperationNotPermitted)
}
