//go:build unmetered

package meter

// Enabled is false in this build, which is for benchmarks only: nothing stops a spinning guest.
const Enabled = false
