#include "tools/autotune/costs/kernel_protocol.h"

#include "support/base/worker_fields.h"

namespace loopwright::autotune {
namespace {

void fields(auto& io, DescribeDevice& request) { io(request.device); }

void fields(auto& io, OpenDevice& request) {
  MemoryLayout& layout = request.layout;
  std::size_t count = layout.arguments.size();
  io(request.device, layout.input_bytes, layout.total_bytes, count);
  layout.arguments.resize(count);
  for (SharedArgument& argument : layout.arguments) {
    io(argument.kind, argument.name, argument.size, argument.input_offset, argument.result_offset);
  }
}

void fields(auto& io, CompileKernel& request) { io(request.source, request.name, request.flags); }

void fields(auto& io, LaunchKernel& request) { io(request.grid, request.fetch_results); }

void fields(auto& io, Reply& reply) {
  lw::driver::DeviceInfo& device = reply.device;
  io(reply.status, reply.message, reply.nanoseconds);
  io(device.name, device.local_memory_bytes, device.max_group_size, device.max_group_extent);
}

}  // namespace

lw::Message encode(Request request) {
  lw::FieldWriter writer;
  writer(request.index());
  std::visit([&](auto& content) { fields(writer, content); }, request);
  return std::move(writer).finish();
}

lw::Message encode(Reply reply) {
  lw::FieldWriter writer;
  fields(writer, reply);
  return std::move(writer).finish();
}

Request decode_request(const lw::Message& message) {
  lw::FieldReader reader(message);
  std::size_t index = 0;
  reader(index);
  const std::array<Request, std::variant_size_v<Request>> blanks{DescribeDevice{}, OpenDevice{},
                                                                 CompileKernel{}, LaunchKernel{}};
  Request request = blanks.at(index);
  std::visit([&](auto& content) { fields(reader, content); }, request);
  return request;
}

Reply decode_reply(const lw::Message& message) {
  lw::FieldReader reader(message);
  Reply reply;
  fields(reader, reply);
  return reply;
}

}  // namespace loopwright::autotune
