# docker build --target cuda -t memedetox:0.1.0-cuda .
# docker build --target cpu -t memedetox:0.1.0-cpu .

FROM ubuntu:24.04 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
COPY . /src
RUN /src/docker/install.sh /opt

FROM ubuntu:24.04 AS cpu
RUN --mount=source=docker/system.sh,target=/system.sh /system.sh
COPY --from=build /opt/bundle /opt/bundle
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH MEMEDETOX_DEVICE=cpu \
    MEMEDETOX_BUNDLE=/opt/bundle MEMEDETOX_CACHE_DIR=/var/cache/memedetox MEMEDETOX_HTTP_HOST=0.0.0.0
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["memedetox"]
CMD ["worker"]

# onnxruntime-gpu 1.32 is built for CUDA 13.0, cuDNN 9 and TensorRT 10. The host needs driver 580 or later.
FROM nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04 AS cuda
ARG TENSORRT=10.14.1.48-1+cuda13.0
RUN --mount=source=docker/system.sh,target=/system.sh \
    /system.sh "libnvinfer10=$TENSORRT" "libnvinfer-plugin10=$TENSORRT" "libnvonnxparsers10=$TENSORRT"
COPY --from=build /opt/bundle /opt/bundle
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    MEMEDETOX_BUNDLE=/opt/bundle MEMEDETOX_CACHE_DIR=/var/cache/memedetox MEMEDETOX_HTTP_HOST=0.0.0.0
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["memedetox"]
CMD ["worker"]
