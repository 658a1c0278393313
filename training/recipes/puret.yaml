# PureT's two stages.
stages:
  cross_entropy:
    extends: puret-1-cross-entropy
  scst:
    extends: puret-2-scst
    model: {start_from: "stage:cross_entropy"}
