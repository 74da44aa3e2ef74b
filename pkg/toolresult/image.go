package toolresult

import (
	"encoding/base64"
	"fmt"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// Image is a successful result that shows an image from NewImage.
func Image(image *modelv1.Image) *toolv1.Result {
	return &toolv1.Result{Json: append(appendImage([]byte(`{"content":[`), image), `]}`...)}
}

// Illustrated is a successful result that says text, and then shows images from NewImage.
func Illustrated(text string, images []*modelv1.Image) *toolv1.Result {
	b := encode(text, `}`)
	for _, image := range images {
		b = appendImage(append(b, ','), image)
	}
	return &toolv1.Result{Json: append(b, `]}`...)}
}

func appendImage(b []byte, image *modelv1.Image) []byte {
	b = fmt.Appendf(b, `{"type":"image","mimeType":%q,"data":"`, image.GetMediaType())
	return append(base64.StdEncoding.AppendEncode(b, image.GetData()), `"}`...)
}
