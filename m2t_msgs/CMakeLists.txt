cmake_minimum_required(VERSION 3.8)
project(m2t_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Box.msg
  msg/Change.msg
  msg/CogMap.msg
  msg/Edit.msg
  msg/FloorPlan.msg
  msg/Leg.msg
  msg/MapObject.msg
  msg/MapWarning.msg
  msg/Place.msg
  msg/Region.msg
  msg/Snapshot.msg
  msg/Sources.msg
  msg/Wall.msg
  srv/ChangeVocabulary.srv
  srv/EditMap.srv
  srv/FindObjects.srv
  srv/GetCloud.srv
  srv/GetSnapshots.srv
  srv/LoadMap.srv
  srv/LookFor.srv
  srv/SaveMap.srv
  srv/SpatialQA.srv
  DEPENDENCIES geometry_msgs nav_msgs sensor_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
