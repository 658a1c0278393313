"""The settings of the two CNN-RNN baselines in EgoFormer's paper."""

from .configuration_captioner import CaptionerConfig


class CnnRnnConfig(CaptionerConfig):
    """See `CaptionerConfig` for the backbone, the vocabulary and the decoder's size.

    Args:
        attention: Attend to the grid at each word (Show, Attend and Tell). Without it, the photo only
            sets the LSTM's first state (Show and Tell).
    """

    model_type = "cnn-rnn"

    hidden_size: int = 512
    decoder_layers: int = 1
    attention: bool = False
