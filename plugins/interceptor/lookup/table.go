package lookup

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

const (
	maxColumns   = 256
	maxTitleRows = 100 // above the row that names the columns
)

// layout is what the operator says of a table.
type layout struct {
	keyColumn  string
	columns    []string
	prefix     string
	ignoreCase bool
}

// table holds the cells that become headers.
type table struct {
	names []string
	rows  map[string]int // by key
	cells []string       // row after row
	lines []int          // of each row
}

func (t *table) cellsOf(row int) []string { return t.cells[row*len(t.names):][:len(t.names)] }

// columnError is a mistake in the columns option.
type columnError string

func (e columnError) Error() string { return string(e) }

// plainName makes "Data Center" and data_center the same column.
func plainName(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "_")) }

func readTable(text string, l layout) (*table, error) {
	r, heading, err := findHeading(text, l.keyColumn)
	if err != nil {
		return nil, err
	}
	t := &table{rows: map[string]int{}}
	key := slices.Index(heading, plainName(l.keyColumn))
	columns, err := t.chooseColumns(heading, key, l)
	if err != nil {
		return nil, err
	}
	for _, i := range append(columns, key) {
		if slices.Contains(heading[i+1:], heading[i]) || slices.Contains(heading[:i], heading[i]) {
			return nil, r.mistake("two columns are named " + quote(heading[i]))
		}
	}
	for r.more() {
		cells, err := r.next()
		if err != nil {
			return nil, err
		}
		if anyText(cells[min(len(cells), len(heading)):]) {
			return nil, r.mistake("there are more cells than columns: put quotes around a cell that has " + quote(string(r.separator)) + " in it")
		}
		if err := t.add(r, cells, key, columns, l.ignoreCase); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// findHeading finds the separator and the row that names the columns: the first where the key column stands beside another.
// That passes over titles and Excel's "sep=" line, and needs no guess.
func findHeading(text, keyColumn string) (found *csvReader, heading []string, err error) {
	for _, separator := range []byte(",;\t|") {
		for r := (&csvReader{rest: text, separator: separator}); r.more() && r.line <= maxTitleRows; {
			cells, err := r.next()
			if err != nil { // a title is free text
				_, r.rest, _ = strings.Cut(r.rest, "\n")
				r.linesRead++
				continue
			}
			for i := range cells {
				cells[i] = plainName(cells[i])
			}
			if key := slices.Index(cells, plainName(keyColumn)); key >= 0 && (anyText(cells[:key]) || anyText(cells[key+1:])) {
				if found == nil || r.line < found.line {
					found, heading = r, slices.Clone(cells)
				}
				break
			}
		}
	}
	if found != nil {
		return found, heading, nil
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if first == "" {
		return nil, nil, errors.New("the file is empty")
	}
	return nil, nil, errors.New("no row names the column " + quote(keyColumn) + " beside another; the first is " + quote(first) +
		": add a row of column names, or set key_column")
}

func (t *table) chooseColumns(heading []string, key int, l layout) (columns []int, err error) {
	for _, name := range l.columns {
		i := slices.Index(heading, plainName(name))
		if i < 0 || heading[i] == "" {
			return nil, columnError("the table has no column " + quote(name) + ", only " + quote(strings.Join(heading, ", ")))
		}
		columns, t.names = append(columns, i), append(t.names, l.prefix+name)
	}
	for i, name := range heading {
		if len(l.columns) == 0 && i != key && name != "" {
			columns, t.names = append(columns, i), append(t.names, l.prefix+name)
		}
	}
	if len(columns) > maxColumns {
		return nil, errors.New(strconv.Itoa(len(columns)) + " columns would become headers, and the limit is 256: choose some with columns")
	}
	return columns, nil
}

func (t *table) add(r *csvReader, cells []string, keyColumn int, columns []int, ignoreCase bool) error {
	key := cellAt(cells, keyColumn)
	if key == "" {
		if slices.ContainsFunc(columns, func(i int) bool { return cellAt(cells, i) != "" }) {
			return r.mistake("the key column is empty")
		}
		return nil
	}
	if ignoreCase {
		key = string(appendFolded(nil, []byte(key)))
	}
	if earlier, twice := t.rows[key]; twice {
		if slices.EqualFunc(columns, t.cellsOf(earlier), func(i int, cell string) bool { return cellAt(cells, i) == cell }) {
			return nil
		}
		return r.mistake("the key " + quote(key) + " has other values on line " + strconv.Itoa(t.lines[earlier]))
	}
	t.rows[key], t.lines = len(t.lines), append(t.lines, r.line)
	for _, i := range columns {
		t.cells = append(t.cells, cellAt(cells, i))
	}
	return nil
}

// cellAt allows for rows that leave out their last, empty cells.
func cellAt(cells []string, i int) string {
	if i < len(cells) {
		return cells[i]
	}
	return ""
}

func anyText(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func quote(text string) string { return strconv.Quote(text[:min(len(text), 200)]) }
