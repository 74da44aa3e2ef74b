//go:build long

package scenarios

import (
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestALaptopsBackupRestoresIntoACluster(t *testing.T) {
	w := startLaptop(t)
	moveLaptop(w, w.beside(harness.NewCluster(t, 1).Stack))
}
