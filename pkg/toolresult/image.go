package toolresult

import (
	"encoding/base64"
	"fmt"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// Image is a successful result that shows an image from NewImage.
func Image(image *modelv1.Image) *toolv1.Result {
	b := fmt.Appendf(nil, `{"content":[{"type":"image","mimeType":%q,"data":"`, image.GetMediaType())
	return &toolv1.Result{Json: append(base64.StdEncoding.AppendEncode(b, image.GetData()), `"}]}`...)}
}
