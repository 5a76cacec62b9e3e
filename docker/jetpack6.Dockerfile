# m2t on a Jetson Orin with JetPack 6.1 or 6.2: TensorRT 10.3, CUDA 12.6, Python 3.10 and ROS 2 Humble.
# On the Jetson, in m2t's directory: docker build -f docker/jetpack6.Dockerfile -t m2t .
FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0
ARG DEBIAN_FRONTEND=noninteractive
ENV LANG=C.UTF-8 ROS_DISTRO=humble M2T_CACHE=/data/cache HF_HOME=/data/hub ROS_HOME=/data/ros

ADD --chmod=644 https://raw.githubusercontent.com/ros/rosdistro/master/ros.key /usr/share/keyrings/ros.gpg
RUN echo "deb [signed-by=/usr/share/keyrings/ros.gpg] http://packages.ros.org/ros2/ubuntu jammy main" \
        > /etc/apt/sources.list.d/ros2.list \
    && apt-get update \
    && apt-get install -y --no-install-recommends \
        build-essential python3-colcon-common-extensions python3-dev python3-venv ros-humble-ros-base \
    && rm -rf /var/lib/apt/lists/*

# TensorRT is the system's. torch only exports the models, so its CPU build will do.
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --upgrade pip \
    && /opt/venv/bin/pip install --no-cache-dir torch --index-url https://download.pytorch.org/whl/cpu

WORKDIR /opt/m2t
COPY . src/m2t_ros
RUN /opt/venv/bin/pip install --no-cache-dir ./src/m2t_ros 'numpy<2' 'cuda-python==12.6.*'
RUN bash -c 'source /opt/ros/humble/setup.bash && colcon build --base-paths src src/m2t_ros/m2t_msgs'

WORKDIR /data
ENTRYPOINT ["bash", "/opt/m2t/src/m2t_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "m2t_ros", "m2t.launch.py"]
