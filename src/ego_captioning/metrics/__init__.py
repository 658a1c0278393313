"""Caption scores that agree with pycocoevalcap's."""
