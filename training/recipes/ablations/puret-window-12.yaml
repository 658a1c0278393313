# Window 12, no shift.
extends: puret
stages:
  cross_entropy:
    model:
      config: {window_size: 12, shift_size: 0}
