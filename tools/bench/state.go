package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// state is a Terraform state file of version 4, without outputs.
type state struct {
	Version          int             `json:"version"`
	TerraformVersion string          `json:"terraform_version"`
	Serial           int             `json:"serial"`
	Lineage          string          `json:"lineage"`
	Resources        []stateResource `json:"resources"`
}

type stateResource struct {
	Module    string          `json:"module,omitempty"`
	Mode      string          `json:"mode"`
	Type      string          `json:"type"`
	Name      string          `json:"name"`
	Provider  string          `json:"provider"`
	Instances []stateInstance `json:"instances"`
}

// stateInstance keeps every key as the CLI wrote it.
type stateInstance map[string]json.RawMessage

func readState(file string) (state, error) {
	var s state
	content, err := os.ReadFile(file)
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(content, &s)
}

// host is the key of the resource's module.
func (r stateResource) host() string {
	return strings.TrimSuffix(strings.TrimPrefix(r.Module, `module.node["`), `"]`)
}

func (s state) only(hosts []string) state {
	s.Resources = slices.DeleteFunc(slices.Clone(s.Resources), func(r stateResource) bool { return !slices.Contains(hosts, r.host()) })
	return s
}

// flat moves the resources to their addresses in config/flat.
func (s state) flat() (state, error) {
	nested := s.Resources
	s.Resources = nil
	for _, r := range nested {
		at := slices.IndexFunc(s.Resources, func(other stateResource) bool { return other.Type == r.Type })
		if at < 0 {
			at = len(s.Resources)
			s.Resources = append(s.Resources, stateResource{Mode: r.Mode, Type: r.Type, Name: r.Name, Provider: r.Provider})
		}
		for _, instance := range r.Instances {
			moved := maps.Clone(instance)
			key := r.host()
			if index, indexed := instance["index_key"]; indexed {
				var rail string
				if err := json.Unmarshal(index, &rail); err != nil {
					return s, err
				}
				key += "/" + rail
			}
			moved["index_key"] = fmt.Appendf(nil, "%q", key)
			if dependencies, found := instance["dependencies"]; found {
				moved["dependencies"] = bytes.ReplaceAll(dependencies, []byte("module.node."), nil)
			}
			s.Resources[at].Instances = append(s.Resources[at].Instances, moved)
		}
	}
	return s, nil
}

// largest gives the bytes of each type's largest instance as compact JSON, with its private data, identity and dependencies.
func (s state) largest() (map[string]int, error) {
	sizes := map[string]int{}
	for _, r := range s.Resources {
		for _, instance := range r.Instances {
			compact, err := json.Marshal(instance)
			if err != nil {
				return nil, err
			}
			sizes[r.Type] = max(sizes[r.Type], len(compact))
		}
	}
	return sizes, nil
}
