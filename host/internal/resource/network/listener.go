package network

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/credential"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/socket"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/web"
)

func listenerOptions(option *abi.Option) []abi.Option {
	spoken := protocolsOf(option)
	options := spoken.options()
	if spoken.any("tcp", "unix", "http") {
		options = append(options,
			abi.Option{Name: "max_connections", Type: abi.TypeInt, Default: "4096", Min: "1", Help: "Connections beyond this many are closed at once."},
			abi.Option{Name: "idle_timeout", Type: abi.TypeDuration, Default: "1h", Help: `Close a connection that sends nothing for this long; "0s" means never.`})
	}
	if spoken.any("udp", "unixgram") {
		options = append(options, abi.Option{Name: "queue_size", Type: abi.TypeSize, Default: "8MiB", Min: "64KiB", Max: "1GiB",
			Help: "Room for datagrams that wait for the channel. Beyond it, UDP datagrams are dropped and counted."})
	}
	if spoken.any("unix", "unixgram") {
		options = append(options, abi.Option{Name: "socket_mode", Type: abi.TypeString, Default: "0660", Help: "The permissions of a socket file, in octal."})
	}
	if spoken.any("http") {
		options = append(options,
			abi.Option{Name: "max_body_size", Type: abi.TypeSize, Default: "16MiB", Min: "1", Max: "1GiB", Help: "A request with a larger body gets 413."},
			abi.Option{Name: "max_decompressed_size", Type: abi.TypeSize, Default: "32MiB", Min: "1", Max: "1GiB", Help: "A request whose gzip body inflates to more gets 413."},
			credential.TokensOption())
	}
	if spoken.any("tcp", "http") {
		options = append(options, credential.ServerTLSOption())
	}
	return options
}

func newListener(env *resource.Environment, request resource.Request) (resource.Grant, error) {
	protocol, err := protocolOf(request)
	if err != nil {
		return nil, err
	}
	address, err := listenAddress(env, protocol, request)
	if err != nil {
		return nil, err
	}
	secure, err := credential.NewTLS(env, request)
	if err != nil {
		return nil, err
	}
	tokens, err := credential.NewTokens(request.Settings)
	if err != nil {
		return nil, err
	}
	if tokens != nil && protocol != "http" {
		return nil, errors.New("tokens: only the protocol http carries tokens")
	}
	return &grant{
		transport:     newServer(protocol, address, tokens, request),
		info:          describe(protocol, address.Text, secure != nil),
		loadTLS:       secure.Server,
		check:         func() error { return checkSocketFile(address) },
		authenticates: tokens != nil || secure.VerifiesClients(),
	}, nil
}

func listenAddress(env *resource.Environment, protocol string, request resource.Request) (socket.Address, error) {
	if protocol == "http" {
		protocol = "tcp"
	}
	address, err := parseAddress(env, protocol, request.Value)
	if err != nil || !address.IsFile() {
		return address, err
	}
	text := request.Settings.Text("socket_mode")
	mode, err := strconv.ParseUint(text, 8, 9)
	if err != nil {
		return address, fmt.Errorf(`socket_mode: %q is not permissions in octal, such as "0660"`, text)
	}
	address.Mode = fs.FileMode(mode)
	return address, nil
}

func newServer(protocol string, address socket.Address, tokens credential.Tokens, request resource.Request) transport {
	settings := request.Settings
	connections, idle := settings.Int("max_connections"), time.Duration(settings.Int("idle_timeout"))
	switch {
	case protocol == "http":
		return &web.Server{
			Address: address, MaxConnections: connections, Idle: idle, Tokens: tokens, Logger: request.Logger,
			MaxBody: settings.Int("max_body_size"), MaxDecompressed: settings.Int("max_decompressed_size"),
		}
	case address.IsDatagram():
		return &socket.Datagrams{Address: address, QueueSize: int(settings.Int("queue_size")), Logger: request.Logger}
	}
	return &socket.Streams{Address: address, MaxConnections: connections, Idle: idle, Logger: request.Logger}
}

func checkSocketFile(address socket.Address) error {
	if !address.IsFile() {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(address.Text)); err != nil {
		return fmt.Errorf("the socket's folder must exist: %w", err)
	}
	if info, err := os.Lstat(address.Text); err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket: remove it, or choose another path", address.Text)
	}
	return nil
}
