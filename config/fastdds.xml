<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS drops most large best-effort images, because they overflow its default 512 kB of shared memory.
  Set this profile for both the camera driver and the mapper:

    export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix m2t_ros)/share/m2t_ros/config/fastdds.xml

  From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.
  The profile adds no network transport, so ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE keep their effect.
  On Humble it takes effect only with ROS_LOCALHOST_ONLY=1. Otherwise use fastdds_humble_network.xml there.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
