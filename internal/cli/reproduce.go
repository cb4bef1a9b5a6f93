package cli

import (
	"context"
	"errors"

	"github.com/stampede/stampede/loadtest"
)

type reproduceCmd struct{}

func (c *reproduceCmd) Run(context.Context) error { return errors.ErrUnsupported }

func saveExperiments([]*loadtest.Run, string) error { return errors.ErrUnsupported }
