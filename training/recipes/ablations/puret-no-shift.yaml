# Window 6, no shift.
extends: puret
stages:
  cross_entropy:
    model:
      config: {shift_size: 0}
