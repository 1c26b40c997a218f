"""Recurrent layers, which export as loops over tensor lists."""

import keras
import numpy as np
from keras import layers
from sampler import BATCH, Sampler


def masked_steps(s: Sampler) -> keras.KerasTensor:
    """Sequences of any length: one whole, one cut short and one with gaps."""
    steps = s.random.normal(size=(BATCH, 6, 4)).astype(np.float32)
    steps[1, 3:] = steps[2, ::2] = 0
    return layers.Masking()(s.given("masked", steps, (None, 4)))


def recurrent(s: Sampler) -> None:
    x, state, masked = s.normal("x", 5, 4), s.normal("state", 3), masked_steps(s)
    for kind in (layers.SimpleRNN, layers.GRU, layers.LSTM):
        s.apply(kind(3, unroll=True, use_bias=False, activation="relu"), x)
        states = [state, state] if kind is layers.LSTM else [state]
        s.apply(kind(3, go_backwards=True, return_state=True), x, initial_state=states)
        s.apply(kind(3, return_sequences=True), masked)
    s.apply(layers.GRU(3, reset_after=False, recurrent_activation="hard_sigmoid"), x)
    cells = [layers.SimpleRNNCell(4), layers.GRUCell(3), layers.LSTMCell(2)]
    s.apply(layers.RNN(layers.StackedRNNCells(cells), return_sequences=True), masked)


def bidirectional(s: Sampler) -> None:
    x, masked = s.normal("x", 5, 4), masked_steps(s)
    s.apply(layers.Bidirectional(layers.LSTM(3, return_sequences=True, return_state=True)), masked)
    s.apply(layers.Bidirectional(layers.GRU(3), merge_mode="sum"), masked)
    for mode in ("mul", "ave", None):
        s.apply(layers.Bidirectional(layers.SimpleRNN(3, unroll=True), merge_mode=mode), x)
    s.apply(layers.TimeDistributed(layers.Conv1D(2, 2)), s.normal("clips", 3, 5, 2))


def convolutional_lstm(s: Sampler) -> None:
    s.apply(layers.ConvLSTM1D(3, 2, dilation_rate=2, go_backwards=True), s.normal("a", 3, 7, 2))
    s.each(
        s.normal("b", 3, 5, 6, 2),
        layers.ConvLSTM2D(3, 3, padding="same", return_sequences=True, return_state=True),
        layers.ConvLSTM2D(3, 2, strides=2, data_format="channels_first"),
    )
    s.apply(layers.ConvLSTM3D(2, 2), s.normal("c", 3, 4, 4, 3, 2))


def stateful(s: Sampler) -> None:
    s.each(s.fixed("x", 5, 4), layers.LSTM(3, stateful=True), layers.GRU(3, stateful=True))


GROUPS = [recurrent, bidirectional, convolutional_lstm, stateful]
