package lookup

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

const byteOrderMark = "\ufeff"

// decode returns the table in UTF-8, with LF for every line end. A byte order mark outranks charset.
func decode(file []byte, charset string) (string, error) {
	text := string(file)
	switch {
	case strings.HasPrefix(text, "PK\x03\x04"), strings.HasPrefix(text, "\xd0\xcf\x11\xe0"):
		return "", sdk.OptionError("table", errors.New("this is a workbook, not text: save it as CSV"))
	case strings.HasPrefix(text, "\xff\xfe"):
		text = fromUTF16(file, binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff"):
		text = fromUTF16(file, binary.BigEndian)
	case charset != "" && !strings.HasPrefix(text, byteOrderMark):
		var err error
		if text, err = fromCharset(file, charset); err != nil {
			return "", sdk.OptionError("charset", err)
		}
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if !isText(text) {
		return "", sdk.OptionError("table", errors.New("line "+strconv.Itoa(firstBadLine(text))+
			` is not UTF-8 text: save the file as "CSV UTF-8", or set charset, such as "windows-1252"`))
	}
	return strings.TrimRight(strings.TrimLeft(text, byteOrderMark), "\x1a"), nil
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func firstBadLine(text string) (number int) {
	for line := range strings.Lines(text) {
		if number++; !isText(line) {
			break
		}
	}
	return number
}

func fromUTF16(file []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(file)/2)
	for i := range units {
		units[i] = order.Uint16(file[2*i:])
	}
	return string(utf16.Decode(units))
}

func fromCharset(file []byte, charset string) (string, error) {
	decoder, err := sdk.NewDecoder(charset)
	if err != nil {
		return "", err
	}
	defer decoder.Close()
	var b sdk.Batch
	b.Add(file)
	texts, err := decoder.Decode(&b)
	return string(texts.Bytes()), err
}
