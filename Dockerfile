# The node on ROS 2 Jazzy. See docs/install.md.
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /ws

COPY package.xml src/augpod_ros/
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install -y --from-paths src --ignore-src \
    && rm -rf /var/lib/apt/lists/*

COPY requirements src/augpod_ros/requirements
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir \
        -r src/augpod_ros/requirements/node.txt \
        -c src/augpod_ros/requirements/constraints-torch.txt \
        -c src/augpod_ros/requirements/constraints-numpy1.txt

COPY . src/augpod_ros
RUN source /opt/ros/jazzy/setup.bash && colcon build

ENV PATH=/opt/venv/bin:$PATH
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "augpod_ros", "detector.launch.py"]
