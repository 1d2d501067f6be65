// Package bench holds Evenkeel's benchmarks. README.md says how to run them and the peers.
package bench
