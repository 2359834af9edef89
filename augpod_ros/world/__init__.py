"""Objects in the robot's world: transforms, tracks in 3D and obstacles. Nothing here needs ROS."""
