package chart

import (
	"image/color"

	"github.com/stampede/stampede/loadtest/run"
)

// The hues follow Okabe and Ito's palette, and neighbours in a stack also
// differ in lightness, so that colour-blind readers can tell them apart.
var (
	paleGreen = rgb(0xa3d2ba)
	darkGreen = rgb(0x1f7a5a)
	purple    = rgb(0x9a6fc4)
	blue      = rgb(0x0072b2)
	skyBlue   = rgb(0x6cbcec)
	orange    = rgb(0xe69f00)
	brown     = rgb(0x7a4a14)
	magenta   = rgb(0xd6168b)
	paleBlue  = rgb(0xe3f0f9)
	gold      = rgb(0xf6d86b)
	vermilion = rgb(0xc93c00)

	ink      = rgb(0x1d242c)
	slate    = rgb(0x5a6572)
	steel    = rgb(0x7b8ba0)
	silver   = rgb(0xbfc6ce)
	hairline = rgb(0xe4e8ec)
	white    = rgb(0xffffff)

	markShade = color.NRGBA{R: 0x1d, G: 0x24, B: 0x2c, A: 0x14}
	veil      = color.NRGBA{R: 0xff, G: 0xff, B: 0xff, A: 0x99}
)

var outcomeColors = map[run.Outcome]color.NRGBA{
	run.Hit:            paleGreen,
	run.Waited:         brown,
	run.Stale:          purple,
	run.Early:          blue,
	run.Miss:           orange,
	run.Bypass:         gold,
	run.Write:          skyBlue,
	run.Unlabelled:     silver,
	run.ServerError:    vermilion,
	run.GeneratorError: ink,
}

var curveColors = []color.NRGBA{orange, blue, darkGreen, purple, vermilion, skyBlue, ink, silver}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16 & 0xff), G: uint8(hex >> 8 & 0xff), B: uint8(hex & 0xff), A: 0xff}
}
