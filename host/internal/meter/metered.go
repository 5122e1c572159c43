//go:build !unmetered

package meter

// Enabled is false only under the build tag unmetered, which exists to measure what metering costs.
const Enabled = true
