# m2t on an x86-64 host with an NVIDIA GPU, with ROS 2 Jazzy. TensorRT and CUDA come from pip.
# In m2t's directory: docker build -f docker/gpu.Dockerfile -t m2t .
FROM ros:jazzy-ros-base
ENV M2T_CACHE=/data/cache HF_HOME=/data/hub ROS_HOME=/data/ros NVIDIA_DRIVER_CAPABILITIES=compute,utility

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv --system-site-packages /opt/venv

WORKDIR /opt/m2t
COPY . src/m2t_ros
RUN /opt/venv/bin/pip install --no-cache-dir './src/m2t_ros[tensorrt]' 'numpy<2'
RUN bash -c 'source /opt/ros/jazzy/setup.bash && colcon build --base-paths src src/m2t_ros/m2t_msgs'

WORKDIR /data
ENTRYPOINT ["bash", "/opt/m2t/src/m2t_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "m2t_ros", "m2t.launch.py"]
