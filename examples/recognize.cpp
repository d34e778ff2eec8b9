// Ask an exported gallery about an upright JPEG: recognize parts.onnx new.jpg [RATE]
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <onnxruntime_cxx_api.h>
#include <turbojpeg.h>

int main(int argc, char **argv) try {
  if (argc < 3) throw std::runtime_error("Usage: recognize FILE.onnx PICTURE.jpg [RATE]");
  std::ifstream file(argv[2], std::ios::binary);
  std::vector<uint8_t> jpeg(std::istreambuf_iterator<char>(file), {});
  tjhandle decoder = tjInitDecompress();
  int width = 0, height = 0;
  tjDecompressHeader(decoder, jpeg.data(), jpeg.size(), &width, &height);
  std::vector<uint8_t> rgb(3ul * width * height);
  if (tjDecompress2(decoder, jpeg.data(), jpeg.size(), rgb.data(), width, 0, height, TJPF_RGB, 0))
    throw std::runtime_error("The picture is not a readable JPEG.");

  Ort::Env env(ORT_LOGGING_LEVEL_ERROR);
  env.DisableTelemetryEvents();
  Ort::Session session(env, argv[1], Ort::SessionOptions());
  Ort::AllocatorWithDefaultOptions memory;
  auto names = session.GetModelMetadata().LookupCustomMetadataMapAllocated("labels", memory);
  if (!names) throw std::runtime_error("The file is not an exported gallery.");
  auto labels = nlohmann::json::parse(names.get());

  int64_t shape[] = {height, width, 3};
  float rate = argc > 3 ? std::stof(argv[3]) : 0;
  const char *inputs[] = {"image", "false_accept_rate"}, *outputs[] = {"label", "confidence"};
  Ort::Value given[] = {Ort::Value::CreateTensor(memory.GetInfo(), rgb.data(), rgb.size(), shape, 3),
                        Ort::Value::CreateTensor(memory.GetInfo(), &rate, 1, nullptr, 0)};
  auto answer = session.Run(Ort::RunOptions(), inputs, given, argc > 3 ? 2 : 1, outputs, 2);
  int64_t label = *answer[0].GetTensorData<int64_t>();
  std::cout << (label < 0 ? "unknown" : labels[label].get<std::string>()) << '\t'
            << *answer[1].GetTensorData<float>() << '\n';
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 2;
}
