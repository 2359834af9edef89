# Merge this into your Nav2 parameters, and put "tracked_layer" before "inflation_layer" in the
# costmap's `plugins`. docs/robot.md explains each value.
local_costmap:
  local_costmap:
    ros__parameters:
      tracked_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1.0
        max_obstacle_height: 2.0
        observation_sources: objects wiper
        objects:
          topic: /obstacles
          data_type: PointCloud2
          sensor_frame: base_link
          marking: true
          clearing: false
          min_obstacle_height: -1.0
          max_obstacle_height: 2.0
          obstacle_max_range: 5.0
        wiper:
          topic: /obstacles_clearing
          data_type: PointCloud2
          sensor_frame: base_link
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 6.0
          expected_update_rate: 1.0
