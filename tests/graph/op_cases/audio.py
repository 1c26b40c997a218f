"""Records audio.pb: WAV files, spectrograms, cepstra, and the graphs that tf.signal builds."""

import struct
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from drawn import normal, uniform
from recorder import Recorder

raw = tf.raw_ops
signal = tf.signal
cases = Recorder("audio")
SAMPLES = struct.pack("<6h", 0, 1, -1, 32767, -32768, 1234)


def chunk(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("<I", len(body)) + body


def wav(channels: int = 2, bits: int = 16, before: bytes = b"", between: bytes = b"") -> bytes:
    frame = channels * bits // 8
    layout = chunk(b"fmt ", struct.pack("<HHIIHH", 1, channels, 8000, 8000 * frame, frame, bits))
    return chunk(b"RIFF", b"WAVE" + before + layout + between + chunk(b"data", SAMPLES))


def files() -> None:
    decode = tf.audio.decode_wav
    cases.case("decode", lambda: decode(wav()))
    cases.case("decode_cut", lambda: decode(wav(3), 2, 1))
    cases.case("decode_grown", lambda: decode(wav(), 3, 5))
    extras = {"before": chunk(b"JUNK", bytes(4)), "between": chunk(b"LIST", b"INFO")}
    cases.case("decode_extra_chunks", lambda: decode(wav(1, 16, **extras)))
    refused = [b"", b"OggS" + bytes(60), wav(bits=8), wav(0), wav()[:-2], wav()[:30], wav()[:36]]
    for i, contents in enumerate(refused):
        cases.case(f"decode_refused_{i}", partial(decode, contents), fails=True)
    cases.case("encode", lambda: tf.audio.encode_wav(normal(9, 2), 44100))
    cases.case("encode_nothing", lambda: tf.audio.encode_wav(normal(0, 1), 8000))


def spectra() -> None:
    spectrogram = partial(raw.AudioSpectrogram, input=normal(70, 2))
    cases.case("spectrogram", partial(spectrogram, window_size=24, stride=10))
    cases.case("power", partial(spectrogram, window_size=16, stride=19, magnitude_squared=True))
    cases.case("window_too_long", partial(spectrogram, window_size=80, stride=1))
    mfcc = partial(raw.Mfcc, spectrogram=uniform(2, 2, 129), sample_rate=16000)
    cases.case("mfcc", mfcc)
    cases.case("mfcc_to_nyquist", partial(mfcc, sample_rate=8000, dct_coefficient_count=40))
    narrow = partial(mfcc, lower_frequency_limit=300, upper_frequency_limit=7600)
    cases.case("mfcc_few_bands", partial(narrow, filterbank_channel_count=13))
    cases.case("mfcc_silence", partial(mfcc, spectrogram=np.zeros((1, 1, 9))), 1e-4)
    cases.case("mfcc_many_terms", partial(mfcc, dct_coefficient_count=41), fails=True)
    cases.case("mfcc_crossed_limits", partial(mfcc, lower_frequency_limit=5000), fails=True)


def waveform() -> Any:
    return tf.compat.v1.placeholder_with_default(normal(200), [None])


def log_mel_patches() -> Any:
    """The front end of YAMNet and VGGish, and its cepstra."""
    magnitudes = tf.abs(signal.stft(waveform(), 50, 20, 64))
    log_mel = tf.math.log(magnitudes @ signal.linear_to_mel_weight_matrix(8, 33, 16000) + 0.001)
    return signal.frame(log_mel, 4, 2, axis=0), signal.mfccs_from_log_mel_spectrograms(log_mel)


def round_trip() -> Any:
    spectrum = signal.stft(waveform(), 32, 8, pad_end=True)
    return signal.inverse_stft(spectrum, 32, 8, window_fn=signal.inverse_stft_window_fn(8))


files()
spectra()
cases.case("log_mel_patches", log_mel_patches, 1e-4)
cases.case("round_trip", round_trip)
for kind in 1, 2, 3, 4:
    cases.case(f"dct_{kind}", partial(signal.dct, normal(2, 6), kind))
cases.case("mdct", lambda: signal.mdct(normal(32), 8))
cases.case("hamming", lambda: signal.hamming_window(9))
cases.save()
