"""Records detection.pb: non-maximum suppression and CTC decoding."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from drawn import normal, uniform
from recorder import Recorder

raw = tf.raw_ops
cases = Recorder("detection")


def boxes(*shape: int) -> Any:
    corners = uniform(*shape, 2, low=-0.1, high=0.6)
    return np.concatenate([corners, corners + uniform(*shape, 2, low=0.2, high=0.6)], -1)


def hidden(value: Any) -> Any:
    """Keeps a bad value from TensorFlow's shape checks, so that its kernel sees it."""
    return tf.compat.v1.placeholder_with_default(value, None)


def suppression() -> None:
    some = boxes(24)
    some[3] = some[3, [2, 3, 0, 1]]
    some[5, 2:] = some[5, :2]
    given = {"boxes": some, "scores": uniform(24).round(1), "max_output_size": 20}
    cases.case("v1", partial(raw.NonMaxSuppression, **given, iou_threshold=0.3))
    v2 = partial(raw.NonMaxSuppressionV2, **given)
    for threshold in 0.0, 0.4, 1.0:
        cases.case(f"v2_{threshold}", partial(v2, iou_threshold=threshold))
    cases.case("v2_bad_threshold", partial(v2, iou_threshold=1.5), fails=True)
    v4 = partial(raw.NonMaxSuppressionV4, **given, iou_threshold=0.3, score_threshold=0.2)
    cases.case("v4", v4)
    cases.case("v4_padded", partial(v4, pad_to_max_output_size=True))
    cases.case("v4_none_wanted", partial(v4, max_output_size=0))
    cases.case("v4_no_boxes", partial(v4, boxes=boxes(0), scores=uniform(0)))
    cases.case("v4_few_scores", lambda: v4(scores=hidden(uniform(3))), fails=True)
    v5 = partial(raw.NonMaxSuppressionV5, **given, iou_threshold=0.3, score_threshold=0.15)
    cases.case("v5_hard", partial(v5, soft_nms_sigma=0.0))
    cases.case("v5_soft", partial(v5, soft_nms_sigma=0.5))
    cases.case("v5_sharp", partial(v5, soft_nms_sigma=0.05, pad_to_max_output_size=True))
    cases.case(
        "v5_logits", partial(v5, scores=normal(24), score_threshold=-9.0, soft_nms_sigma=0.5)
    )
    cases.case("v5_bad_sigma", partial(v5, soft_nms_sigma=-1.0), fails=True)
    by_table = tf.image.non_max_suppression_overlaps
    cases.case("overlaps", lambda: by_table(uniform(9, 9), uniform(9), 6, 0.7, 0.1))
    cases.case(
        "overlaps_oblong", lambda: by_table(hidden(uniform(3, 2)), uniform(3), 2), fails=True
    )
    cases.case(
        "padded_batch",
        lambda: tf.image.non_max_suppression_padded(
            boxes(2, 12), uniform(2, 12), 8, 0.3, 0.1, pad_to_max_output_size=True, tile_size=8
        ),
    )


def combined() -> None:
    run = tf.image.combined_non_max_suppression
    shared = partial(run, boxes(2, 12, 1), uniform(2, 12, 3))
    cases.case("combined", partial(shared, 4, 9, 0.3, 0.2))
    cases.case("combined_roomy", partial(shared, 20, 30, 0.2, 0.5, clip_boxes=False))
    cases.case("combined_per_class", partial(shared, 2, 9, pad_per_class=True))
    cases.case("combined_nothing", partial(shared, 2, 3, 0.5, 2.0))
    cases.case("combined_own_boxes", partial(run, boxes(1, 9, 2), uniform(1, 9, 2), 5, 7, 0.2))
    cases.case("combined_none_wanted", partial(shared, 0, 3), fails=True)
    cases.case(
        "combined_mismatch", lambda: run(hidden(boxes(1, 2, 2)), uniform(1, 2, 3), 1, 1), fails=True
    )


def ctc() -> None:
    given = {"inputs": normal(12, 3, 4) * 2, "sequence_length": [12, 5, 9]}
    greedy = partial(raw.CTCGreedyDecoder, **given)
    cases.case("greedy", greedy)
    cases.case("greedy_merged", partial(greedy, merge_repeated=True, blank_index=0))
    cases.case("greedy_empty", partial(greedy, sequence_length=[0, 0, 1], blank_index=-2))
    cases.case("greedy_too_long", partial(greedy, sequence_length=[13, 1, 1]), fails=True)
    cases.case("greedy_bad_blank", partial(greedy, blank_index=4), fails=True)
    beam = partial(raw.CTCBeamSearchDecoder, **given)
    for width, paths in (1, 1), (3, 3), (7, 2), (100, 3):
        search = partial(beam, beam_width=width, top_paths=paths, merge_repeated=width == 7)
        cases.case(f"beam_{width}", search)
    short = partial(beam, beam_width=9, sequence_length=[0, 1, 1])
    cases.case("beam_empty", partial(short, top_paths=1))
    cases.case("beam_few_paths", partial(short, top_paths=2), fails=True)


for family in suppression, combined, ctc:
    family()
cases.save()
