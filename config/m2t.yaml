# Copy this file, uncomment what you want to change, and launch with params_file:=your.yaml.
# The values are the defaults. `ros2 param describe /mapper NAME` explains any parameter.

/**/mapper:
  ros__parameters:
    # False waits for a lifecycle manager.
    autostart: true

    # Empty finds the camera. A name may leave out /compressed or /compressedDepth.
    # color_topic: ""
    # depth_topic: ""

    # A nav_msgs/Odometry topic to take poses from, if TF lacks them.
    # odometry_topic: ""
    # False estimates depth from colour, as is done anyway where there is no depth topic.
    # use_depth: true
    # False estimates the camera's poses from its images, in the frame m2t_map.
    # use_poses: true
    # With neither, the camera's usual height above the floor gives the scale. 0 if unknown.
    # camera_height_m: 0.0

    # The fixed frame, z up. Use odom if nothing localises the robot.
    # map_frame: map

    # Where the map is saved; one that exists is continued. Empty starts a new file in map_folder.
    # map_file: ""
    # The only directory that the services read and write. Empty for that of map_file, or else ~/.ros/m2t.
    # map_folder: ""
    # The longest that a change goes unsaved.
    # autosave_s: 15.0

    # Depth beyond this is ignored.
    # max_range_m: 6.0

    # Labels to detect in addition to the built-in vocabulary, such as [pallet, charging dock]. ROS rejects [].
    # extra_labels: [""]

    # Names for rooms, each with a point of the map that lies in it, such as ["kitchen: 1.5, -2"].
    # rooms: [""]

    # A view is new after this much travel or turn.
    # keyframes.min_motion_m: 0.15
    # keyframes.min_turn_deg: 8.0

    # Hub names or directories.
    # models.detector: google/owlvit-base-patch32
    # models.segmenter: facebook/sam2.1-hiera-tiny
    # models.classifier: google/siglip-base-patch16-224
    # For a camera without depth. Empty for stereo alone.
    # models.depth: Ruicheng/moge-2-vits-normal-onnx
    # Only for `m2t map`: yyfz233/Pi3 maps a video by the paper's recipe. Its weights are non-commercial.
    # models.pi3: ""
    # auto, tensorrt, cuda, openvino or onnxruntime.
    # models.runtime: auto

    # The remaining sections tune the stages of the pipeline, and rarely need a change.

    # Translation of map to odom that is ignored as jitter.
    # pose_filter.max_jitter_m: 0.08
    # Rotation of map to odom that is ignored as jitter.
    # pose_filter.max_jitter_deg: 2.0
    # Time that a small correction must persist to be applied.
    # pose_filter.settle_time_s: 1.0

    # A frame below this fraction of the recent median sharpness is skipped as blurred.
    # keyframes.min_sharpness_ratio: 0.6
    # Period at which a stationary camera is sampled.
    # keyframes.idle_period_s: 1.0

    # Detector score above which a box gets a mask; fusion rejects false positives.
    # detection.min_score: 0.04
    # Box IoU above which non-maximum suppression drops the lower-scoring box.
    # detection.nms_iou_threshold: 0.6
    # Maximum number of masks per keyframe.
    # detection.max_detections: 40
    # Maximum number of boxes stored per keyframe for the open-vocabulary search.
    # detection.max_proposals: 64

    # Number of covisible keyframes that a new keyframe's masks are compared with.
    # association.neighbor_keyframe_count: 12
    # Covisible mask IoU above which an observation joins a track.
    # association.min_link_iou: 0.3
    # Covisible mask IoU above which a second track that matches an observation is merged.
    # association.min_merge_iou: 0.45
    # Weight of a virtual view with IoU 0, which keeps a tiny overlap from forming a link.
    # association.pseudo_count: 0.2
    # Fraction by which completely different labels reduce the IoU.
    # association.label_weight: 0.4
    # Two tracks are not merged if more than this fraction of keyframes has a mask for each.
    # association.max_cooccurrence_fraction: 0.2

    # Number of highest-scoring observations that a box is fitted to.
    # estimation.max_view_count: 20
    # Multi-view detector score below which a track is ignored.
    # estimation.min_detection_score: 0.05
    # Points lower than this above the floor are dropped, unless most of the object is.
    # estimation.floor_clearance_m: 0.05
    # Change of the floor height after which all boxes are estimated again.
    # estimation.floor_update_threshold_m: 0.03

    # Number of image crops per object that the classifier evaluates.
    # classification.crop_count: 3
    # Weight of the detector's log score.
    # classification.detector_weight: 2.0
    # Weight of the classifier's log probability.
    # classification.classifier_weight: 0.7
    # Fraction of its family's probability that a specific label needs (dresser, not cabinet).
    # classification.min_subcategory_fraction: 0.6

    # Confidence at which an object enters the map.
    # confidence.min_object_confidence: 0.5
    # Confidence above which a duplicate contributes its points to an object.
    # confidence.min_merge_confidence: 0.3
    # Confidence below which a hypothesis is discarded.
    # confidence.min_hypothesis_confidence: 0.1
    # Detector score at which a typical object of length 1 m has confidence 0.5.
    # confidence.even_odds_score: 0.12
    # Exponent of the multi-view detector score.
    # confidence.detection_exponent: 3.0
    # Exponent of the classifier's probability.
    # confidence.classifier_exponent: 0.5
    # Exponent of the fused class probability.
    # confidence.class_probability_exponent: 1.5
    # Exponent of the number of observations.
    # confidence.view_count_exponent: 0.5
    # Number of observations beyond which more add nothing.
    # confidence.saturation_view_count: 6
    # Reduction of the log odds per unit of size prior cost.
    # confidence.size_cost_weight: 0.5
    # Reduction of the log odds if no view has sensor depth.
    # confidence.estimated_depth_weight: 1.0

    # Containment, in either direction, above which two objects of one family are merged.
    # suppression.min_duplicate_containment: 0.45
    # Containment, in both directions, above which two objects of different families are one.
    # suppression.min_mutual_containment: 0.5
    # Containment above which a part that the vocabulary lists for an object is suppressed.
    # suppression.min_known_part_containment: 0.4
    # Containment at which any other object can be a part.
    # suppression.min_part_containment: 0.6
    # Fraction of a part's points that the enclosing object's masks must cover.
    # suppression.min_part_mask_coverage: 0.7
    # Confidence at which an object inside another's masks is kept as a separate object.
    # suppression.min_independent_confidence: 0.4
    # Largest increase of the size prior cost at which a merged box is accepted.
    # suppression.max_merge_size_cost_increase: 0.3

    # Consecutive keyframes that must show an object to be absent.
    # change_detection.min_miss_count: 3
    # Fraction of an object's points that a view must observe as free space to count as a miss.
    # change_detection.min_free_fraction: 0.3
    # The same for an object without sensor depth.
    # change_detection.min_free_fraction_estimated: 0.9
    # A view is no miss if more than this fraction of the background also contradicts the map.
    # change_detection.max_background_conflict_fraction: 0.3
    # Displacement at which an object is reported as moved.
    # change_detection.min_move_distance_m: 0.25
    # Largest length ratio between a removed object and its match.
    # change_detection.max_size_ratio: 1.6
    # Largest RGB distance (0 to 255 per channel) between a removed object and its match.
    # change_detection.max_color_distance: 80.0

    # Points lower than this above the floor are not obstacles.
    # floor.min_obstacle_height_m: 0.12
    # Points higher than this above the floor are not obstacles; at least the robot's height.
    # floor.max_obstacle_height_m: 1.5
    # A narrower gap between walls always separates two rooms.
    # floor.max_doorway_width_m: 1.1
    # A narrower gap in a straight wall separates rooms, unless the camera crossed it.
    # floor.max_opening_width_m: 3.5
    # Smallest area at which a corridor or other remaining space becomes a room.
    # floor.min_room_area_m2: 1.5

/**/spatial_qa:
  ros__parameters:
    autostart: true

    # The robot's frame, x forward: the "me" of a question.
    # base_frame: base_link
    # Goals and paths keep this clear of everything. Give it Nav2's robot_radius.
    # robot_radius_m: 0.3
    # Maximum distance from the robot's edge to a point at which it picks or places.
    # reach_m: 0.8
    # Preferred gap between the robot's edge and the object at a goal.
    # standoff_m: 0.3

    # A saved map or map JSON to serve. Empty follows the mapper.
    # map_file: ""

    # The vision-language model, for questions that the parser cannot read or that need images.
    # A hub name or directory. With a url, it is the server's name for the model.
    # vlm.model: HuggingFaceTB/SmolVLM-256M-Instruct
    # A directory from `m2t train`, or the server's name for it. Empty selects the shipped adapter; "none" disables it.
    # vlm.adapter: ""
    # An OpenAI-compatible server, such as http://localhost:8000/v1, which is then sent the questions and pictures.
    # Empty runs the model on this machine.
    # vlm.url: ""
    # Parts to leave out of the prompts, such as [bev, keyframes].
    # vlm.without: [""]
