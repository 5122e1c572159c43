package sandbox

import (
	"fmt"
	"reflect"

	"github.com/tetratelabs/wazero/api"
)

const (
	maxStack = 8 << 20
	// keptStack is the largest stack that stays with a function after its call.
	keptStack = 128 << 10
)

// function is an export that is ready to be called.
type function struct {
	api.Function
	params     int
	hasResult  bool
	values     []uint64
	stackField reflect.Value
}

func (in *Instance) function(name string) (*function, error) {
	if f := in.functions[name]; f != nil {
		return f, nil
	}
	exported := in.module.ExportedFunction(name)
	if exported == nil {
		return nil, fmt.Errorf("the module does not export the function %q", name)
	}
	signature := in.program.info.Exports[name]
	f := &function{
		Function:  exported,
		params:    len(signature.Params),
		hasResult: len(signature.Results) > 0,
		values:    make([]uint64, 2*max(len(signature.Params), len(signature.Results))), // a v128 takes two
	}
	// wazero lets a native stack reach 100 MB, and has no setting for it. Reading its size at each
	// checkpoint is exact and costs the guest nothing, unlike counting frames in every function.
	if engine := reflect.Indirect(reflect.ValueOf(exported)); engine.Kind() == reflect.Struct {
		if field := engine.FieldByName("stack"); field.Kind() == reflect.Slice {
			f.stackField = field
		}
	}
	in.functions[name] = f
	return f, nil
}

func (f *function) stackSize() int {
	if !f.stackField.IsValid() {
		return 0
	}
	return f.stackField.Len()
}
