package credential

import "github.com/flumewasm/flumewasm/abi"

// SASLOption is the sasl block of a Kafka client.
func SASLOption() abi.Option {
	return abi.Option{Name: "sasl", Type: abi.TypeBlock, Help: "Log in to the brokers.", Options: []abi.Option{
		{Name: "mechanism", Type: abi.TypeString, Required: true, Help: `"PLAIN", "SCRAM-SHA-256" or "SCRAM-SHA-512". PLAIN sends the password as it is, so use it with tls.`},
		{Name: "username", Type: abi.TypeString, Required: true, Help: "The user's name."},
		{Name: "password", Type: abi.TypeSecret, Required: true, Help: "The user's password."},
	}}
}
