package meter

import "github.com/tetratelabs/wazero/api"

// addGlobal adds a global after the fuel, and returns its index.
func (p *pass) addGlobal(definition []byte) uint32 {
	p.addedGlobals.items = append(append(p.addedGlobals.items, definition...), opEnd)
	p.addedGlobals.count++
	return p.fuelGlobal() + p.addedGlobals.count
}

// referenceGlobal returns a constant global that refers to a function. Each time that wazero runs
// ref.func it allocates, for the life of the instance and outside its memory limit.
func (p *pass) referenceGlobal(function uint32) uint32 {
	global, ok := p.references[function]
	if !ok {
		global = p.addGlobal(appendU32([]byte{typeFuncref, 0, opRefFunc}, p.moved(function)))
		p.references[function] = global
		bound(uint64(len(p.references)), maxGlobals, "functions that code refers to")
	}
	return global
}

// appendGrowthNote appends code that copies the top of the stack to GrowthExport, so that the host can
// tell why a guest crashed.
func (p *pass) appendGrowthNote(out []byte) []byte {
	if p.growthGlobal == 0 {
		p.growthGlobal = p.addGlobal(appendConst([]byte{api.ValueTypeI32, 1}, 0))
		p.sections[sectionExport].add(appendU32(append(appendSized(nil, GrowthExport), api.ExternTypeGlobal), p.growthGlobal))
	}
	out = appendU32(append(out, opGlobalSet), p.growthGlobal)
	return appendU32(append(out, opGlobalGet), p.growthGlobal)
}
