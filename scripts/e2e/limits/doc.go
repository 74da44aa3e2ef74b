// Package limits takes the real binary past the limits of docs/limits.md, under
// a cap on memory, and checks that below them cost grows in step with the input.
// Its tests need Linux and the tag "long".
package limits
