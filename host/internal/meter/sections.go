package meter

import (
	"math"

	"github.com/tetratelabs/wazero/api"
)

func (p *pass) readType(r *reader) {
	switch form := r.byte(); form {
	case typeFunction:
	case 0x4e, 0x4f, 0x50, 0x5e, 0x5f:
		unsupported(featureGC)
	default:
		r.malformed("unknown form of type %#x", form)
	}
	p.types = append(p.types, Signature{readValues(r, "parameters"), readValues(r, "results")})
}

func readValues(r *reader, what string) []api.ValueType {
	values := make([]api.ValueType, r.count(maxValues, what+" in a function"))
	for i := range values {
		values[i] = r.valueType()
	}
	return values
}

func (p *pass) readImport(r *reader) {
	module, name := r.name(), r.name()
	if r.byte() != api.ExternTypeFunc {
		refuse("the import %q is not a function: link the module so that it has its own memory, tables and globals", module+"."+name)
	}
	if module == TickModule {
		refuse("the import %q is reserved for the host: remove it", module+"."+name)
	}
	p.readFunction(r)
	p.Imports = append(p.Imports, Import{module, name, p.signature(uint32(len(p.Imports)))})
}

func (p *pass) readFunction(r *reader) {
	p.functions = append(p.functions, r.index(len(p.types), "type"))
}

func (p *pass) signature(function uint32) Signature { return p.types[p.functions[function]] }

func readLimits(r *reader) (least, most uint32) {
	switch flags := r.byte(); {
	case flags == 0:
		return r.u32(), math.MaxUint32
	case flags == 1:
		least, most = r.u32(), r.u32()
	case flags <= 3:
		unsupported(featureThread)
	case flags <= 7:
		unsupported("64-bit memory")
	default:
		r.malformed("unknown kind of limits %#x", flags)
	}
	if least > most {
		r.malformed("a minimum of %d is above the maximum of %d", least, most)
	}
	return least, most
}

func (p *pass) readMemory(r *reader) {
	pages, _ := readLimits(r)
	bound(uint64(pages), maxMemoryPages, "pages of memory")
	p.InitialMemory = int64(pages) * pageSize
}

// rewriteTables gives every table a maximum, because tables live outside the guest's memory.
func (p *pass) rewriteTables(r *reader) list {
	type table struct {
		element     api.ValueType
		least, most uint32
	}
	tables := make([]table, r.count(maxTables, "tables"))
	var entries uint64
	for i := range tables {
		t := &tables[i]
		t.element = r.referenceType()
		t.least, t.most = readLimits(r)
		entries += uint64(t.least)
	}
	bound(entries, MaxTableEntries, "table entries")
	p.tables = len(tables)
	var out list
	for _, t := range tables {
		room := uint32(MaxTableEntries-entries) / uint32(len(tables))
		out.add(appendU32(appendU32([]byte{t.element, 1}, t.least), min(t.most, t.least+room)))
	}
	return out
}

func (p *pass) rewriteGlobal(out []byte, r *reader) []byte {
	valueType, mutable := r.valueType(), r.byte()
	p.globals++
	if mutable != 0 {
		p.mutableGlobals++
	}
	return p.rewriteConstant(append(out, valueType, mutable), r)
}

// rewriteConstant copies a constant expression. These can read only imported globals, and there are none.
func (p *pass) rewriteConstant(out []byte, r *reader) []byte {
	const feature = "extended constant expressions"
	start := r.at
	switch op := r.byte(); op {
	case opI32Const:
		r.signed(32)
	case opI64Const:
		r.signed(64)
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opRefNull:
		r.referenceType()
	case opRefFunc:
		out = appendU32(append(out, op), p.moved(p.function(r)))
		start = r.at
	case opVector:
		if r.byte() != vectorConst {
			unsupported(feature)
		}
		r.bytes(16)
	default:
		unsupported(feature)
	}
	if r.byte() != opEnd {
		unsupported(feature)
	}
	return append(out, r.since(start)...)
}

func (p *pass) rewriteExport(out []byte, r *reader) []byte {
	name, kind := r.name(), r.byte()
	if name == StartExport || name == GrowthExport {
		refuse("the export %q is reserved for the host: rename it", name)
	}
	var index uint32
	switch kind {
	case api.ExternTypeFunc:
		function := p.function(r)
		p.Exports[name] = p.signature(function)
		index = p.moved(function)
	case api.ExternTypeTable:
		index = r.index(p.tables, "table")
	case api.ExternTypeMemory:
		index = r.index(int(p.sections[sectionMemory].count), "memory")
	case api.ExternTypeGlobal:
		index = r.index(p.globals, "global")
	default:
		r.malformed("unknown kind of export %#x", kind)
	}
	return appendU32(append(appendSized(out, name), kind), index)
}

func (p *pass) readStart(r *reader) {
	function := p.function(r)
	if s := p.signature(function); len(s.Params)+len(s.Results) > 0 {
		r.malformed("the start function has parameters or results")
	}
	p.HasStart = true
	p.sections[sectionExport].add(appendU32(append(appendSized(nil, StartExport), api.ExternTypeFunc), p.moved(function)))
}

func (p *pass) rewriteElements(r *reader) list {
	const inactive, explicit, expressions = 1, 2, 4
	var entries uint64
	return rewrite(r, maxSegments, "element segments", func(out []byte, r *reader) []byte {
		flags := r.index(8, "kind of element segment")
		out = appendU32(out, flags)
		if flags&inactive == 0 {
			if flags&explicit != 0 {
				out = appendU32(out, r.index(p.tables, "table"))
			}
			out = p.rewriteConstant(out, r)
		}
		switch {
		case flags&(inactive|explicit) == 0:
		case flags&expressions != 0:
			out = append(out, r.referenceType())
		default:
			out = append(out, r.byte())
		}
		count := r.count(MaxTableEntries, "elements")
		entries += uint64(count)
		bound(entries, MaxTableEntries, "elements")
		out = appendU32(out, count)
		for range count {
			if flags&expressions != 0 {
				out = p.rewriteConstant(out, r)
			} else {
				out = appendU32(out, p.moved(p.function(r)))
			}
		}
		return out
	})
}

func (p *pass) readData(r *reader) {
	const passive, explicit = 1, 2
	flags := r.index(3, "kind of data segment")
	if flags == explicit {
		r.index(1, "memory")
	}
	if flags != passive {
		var discarded [24]byte
		p.rewriteConstant(discarded[:0], r)
	}
	r.sized()
}

// readCustom keeps the names of functions, for stack traces. All else is dropped: DWARF would point
// at the wrong code, and what is not passed on needs no checking.
func (p *pass) readCustom(r *reader) {
	const section, functionNames, longestName = "name", 1, 200
	if r.name() != section {
		return
	}
	// A fault in a custom section does not make a module invalid; it only costs the names.
	defer func() {
		if cause := recover(); cause != nil {
			if _, ok := cause.(refusal); !ok {
				panic(cause)
			}
		}
	}()
	for r.left() > 0 {
		id, part := r.byte(), r.sized()
		if id != functionNames {
			continue
		}
		names := rewrite(&part, uint64(len(p.functions)), "names", func(out []byte, r *reader) []byte {
			function, name := p.function(r), r.bytes(r.u32())
			out = appendSized(appendU32(out, p.moved(function)), name[:min(len(name), longestName)])
			makePrintable(out[len(out)-min(len(name), longestName):])
			return out
		})
		p.names = appendSized(append(appendSized(nil, section), functionNames), append(appendU32(nil, names.count), names.items...))
		return
	}
}

// makePrintable keeps a guest's function names from forging lines in an error or a terminal.
func makePrintable(name []byte) {
	for i, b := range name {
		if b < ' ' || b > '~' {
			name[i] = '?'
		}
	}
}
