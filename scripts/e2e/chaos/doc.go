// Package chaos kills, freezes and starves the real binary while turns run, and
// checks from outside that no accepted turn is lost and no write is repeated.
//
// PARLEY_CHAOS_SEED chooses the turns and the order of the kills. It does not fix
// their timing, so a failure may take a few runs to show again. The tag "long"
// adds a kill of every process at every boundary, and the slow scenarios.
package chaos
