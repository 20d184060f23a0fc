# docker build --target cuda -t memedetox:0.1.0-cuda .
# docker build --target cpu -t memedetox:0.1.0-cpu .

# Any Debian or Ubuntu with Python 3.11 or later. The cuda target needs the Ubuntu of NVIDIA's image.
ARG BASE=ubuntu:24.04

FROM $BASE AS tools
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet uv && ln -s /opt/uv/bin/uv /usr/local/bin/ \
    && python3 -m venv --without-pip /opt/venv
ENV UV_CACHE_DIR=/cache/uv UV_PYTHON_DOWNLOADS=never
WORKDIR /src

# A list of its own, so that an edit elsewhere in pyproject.toml does not install the packages again.
FROM tools AS requirements
COPY pyproject.toml constraints.txt docker/not-for-serving.txt ./
RUN --mount=type=cache,id=memedetox,target=/cache,sharing=locked \
    uv pip compile --quiet --no-header --no-annotate pyproject.toml --extra msk \
    --constraint constraints.txt --excludes not-for-serving.txt --output-file /requirements.txt

# Bytecode is compiled now, because the root file system will be read-only.
FROM tools AS packages
COPY --from=requirements /requirements.txt ./
RUN --mount=type=cache,id=memedetox,target=/cache,sharing=locked \
    uv pip install --quiet --python /opt/venv/bin/python --compile-bytecode --link-mode copy --no-deps -r requirements.txt

FROM tools AS exporter
COPY pyproject.toml constraints.txt docker/export.sh ./
COPY exporters exporters
COPY inference inference

FROM exporter AS cpu-bundle
RUN --mount=type=cache,id=memedetox,target=/cache,sharing=locked ./export.sh /cache cpu

# A bundle for TensorRT also runs on plain CUDA.
FROM exporter AS gpu-bundle
RUN --mount=type=cache,id=memedetox,target=/cache,sharing=locked ./export.sh /cache tensorrt

FROM tools AS code
COPY . ./
RUN --mount=type=cache,id=memedetox,target=/cache,sharing=locked \
    uv pip install --quiet --python /opt/venv/bin/python --link-mode copy --no-deps --prefix /opt/code . \
    && python3 -m compileall -q -s /opt/code -p /opt/venv /opt/code/lib

FROM $BASE AS cpu
RUN --mount=source=docker/system.sh,target=/system.sh /system.sh
COPY --from=packages /opt/venv /opt/venv
COPY --from=cpu-bundle /opt/bundle /opt/bundle
COPY --from=code /opt/code /opt/venv
ENV PATH=/opt/venv/bin:$PATH ORT_DISABLE_TELEMETRY=1 MEMEDETOX_DEVICE=cpu \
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
COPY --from=packages /opt/venv /opt/venv
COPY --from=gpu-bundle /opt/bundle /opt/bundle
COPY --from=code /opt/code /opt/venv
ENV PATH=/opt/venv/bin:$PATH ORT_DISABLE_TELEMETRY=1 \
    MEMEDETOX_BUNDLE=/opt/bundle MEMEDETOX_CACHE_DIR=/var/cache/memedetox MEMEDETOX_HTTP_HOST=0.0.0.0
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["memedetox"]
CMD ["worker"]
