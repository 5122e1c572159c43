package avro

// A call and its reply. The handshakes ride on a connection's first ones, until the match is not none.
//
//	[ client hash | client protocol or null | server hash | map or null ] | map | message name | parameters
//	[ match | server protocol or null | server hash or null | map or null ] | map | 00 status, or 01 00 error text

const protocol = `{"protocol":"AvroSourceProtocol","namespace":"org.apache.flume.source.avro","types":[` +
	`{"type":"enum","name":"Status","symbols":["OK","FAILED","UNKNOWN"]},` +
	`{"type":"record","name":"AvroFlumeEvent","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}],` +
	`"messages":{"append":{"request":[{"name":"event","type":"AvroFlumeEvent"}],"response":"Status"},` +
	`"appendBatch":{"request":[{"name":"events","type":{"type":"array","items":"AvroFlumeEvent"}}],"response":"Status"}}}`

const (
	hashSize = 16
	// protocolHash is the MD5 of protocol, written out to keep crypto out of the bundle.
	protocolHash = "\x30\xda\x54\x05\x9d\xf7\x2d\x95\x84\xb8\x67\xd5\x20\x2e\x20\x69"
	// flumeHash is what one build of Flume 1.11 calls the same protocol. Knowing it only spares that build
	// a round trip: any other goes through the whole handshake.
	flumeHash = "\x86\xaa\xda\xe2\xc4\x54\x74\xc0\xfe\x93\xff\xd0\xf2\x35\x0a\x65"
)

const (
	matchBoth = iota
	matchClient
	matchNone
)

const (
	statusOK = iota
	statusFailed
)

// One-byte encodings.
const (
	null     = 0
	notNull  = 2
	emptyMap = 0
)
