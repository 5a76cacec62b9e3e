"""The mapper node with ground-truth detections instead of networks, for frames from `render_oracle_tour`."""

import sys
from unittest import mock

from m2t_ros.nodes.mapper import node as mapper

from ground_truth_segmenter import GroundTruthSegmenter

if __name__ == "__main__":
    with mock.patch("m2t_ros.nodes.mapper.map_manager.InstanceSegmenter", lambda *_: GroundTruthSegmenter()):
        sys.exit(mapper.main())
