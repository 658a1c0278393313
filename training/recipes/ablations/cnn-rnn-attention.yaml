# Show, Attend and Tell.
extends: cnn-rnn
model:
  config: {attention: true}
