// The three wire protocols, as bytes on one connection.
//
// A wrong size or checksum ends a conversation, and nearly any change makes one wrong. So an input
// is frames with a mark between them, and each starts with a byte of flags that says what to put
// right before it is sent. The first frame's flags also choose how the connection is set up.
#include <array>

#include "base/strings.h"
#include "document_layer/wire/compressed_frame.h"
#include "document_layer/wire/message.h"
#include "fuzz/transcript_seeds.h"
#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/wire/compression.h"
#include "wide_column_layer/wire/protocol.h"
#include "wide_column_layer/wire/segments.h"

namespace gemel::fuzz {
namespace {

namespace cql = wide_column;
namespace mongo = document::wire;

struct Flags {
  bool mends_size : 1 = true;
  /// Compressed, or in segments, as the variant says.
  bool is_wrapped : 1 = true;
  bool comes_in_halves : 1 = false;
  bool needs_login : 1 = false;
  std::uint8_t variant : 4 = 0;
};
static_assert(sizeof(Flags) == 1);

Flags FlagsOf(std::string_view part) {
  return part.empty() ? Flags() : std::bit_cast<Flags>(part.front());
}

class WireTarget : public Target {
 public:
  explicit WireTarget(Protocol protocol) : protocol_(protocol), fixture_(MakeFixture(protocol)) {}

  /// What the clients send for some of the scripts, in each variant by turns.
  Inputs Seeds() const final {
    constexpr std::size_t kAboutSoMany = 250;
    const Inputs scripts = ScriptSeeds(protocol_);
    Inputs seeds;
    for (std::size_t i = 0; i < scripts.size(); i += 1 + scripts.size() / kAboutSoMany) {
      Inputs frames;
      Sandbox sandbox(protocol_, fixture_);
      sandbox.on_send = [&](std::string_view frame) { frames.emplace_back(frame); };
      RunScript(protocol_, sandbox, scripts[i]);
      Flags flags{.variant = static_cast<std::uint8_t>(seeds.size())};
      flags.needs_login = seeds.size() % 25 == 0;
      seeds.push_back(cql::Join(Vary(std::move(frames), flags), kFrameMark));
    }
    return seeds;
  }

  void Run(std::string_view input) const final {
    const Flags first = FlagsOf(input);
    Sandbox sandbox(protocol_, fixture_,
                    first.needs_login ? std::optional(Login{"u", "secret"}) : std::nullopt);
    try {
      const auto connection = sandbox.Connect();
      connection->Send(Greeting(first));
      for (const std::string_view part : Split(input, kFrameMark)) {
        if (part.empty()) continue;
        const std::string bytes = Dress(std::string(part.substr(1)), FlagsOf(part), first);
        const std::size_t half = FlagsOf(part).comes_in_halves ? bytes.size() / 2 : 0;
        connection->Send(bytes.substr(0, half));
        connection->Send(bytes.substr(half));
      }
    } catch (const client::ClientError&) {  // NOLINT(bugprone-empty-catch): closed, or too slow.
    }
  }

 protected:
  static std::string Part(Flags flags, std::string_view frame) {
    return std::bit_cast<char>(flags) + std::string(frame);
  }

 private:
  /// The parts of a seed, from the frames of a plain client.
  virtual Inputs Vary(Inputs frames, Flags flags) const = 0;
  virtual std::string Greeting(Flags /*first*/) const { return {}; }
  /// What is sent for one part.
  virtual std::string Dress(std::string frame, Flags flags, Flags first) const = 0;

  Protocol protocol_;
  storage::Image fixture_;
};

class MongoWireTarget final : public WireTarget {
 public:
  MongoWireTarget() : WireTarget(Protocol::kMongodb) {}

 private:
  static constexpr std::uint8_t kCompressors = 4;
  // The variants below these are the compressors.
  static constexpr std::uint8_t kCompressedInTheSeed = 4;
  static constexpr std::uint8_t kWithOldHello = 8;
  static constexpr std::uint8_t kWithSequence = 9;
  static constexpr std::uint8_t kExhausting = 10;

  static std::string OldHello() {
    using namespace std::string_view_literals;
    return std::string(BytesOf(mongo::Header{.opcode = mongo::Opcode::kQuery}))
        .append("\0\0\0\0admin.$cmd\0\0\0\0\0\1\0\0\0\x13\0\0\0\x10isMaster\0\1\0\0\0\0"sv);
  }

  Inputs Vary(Inputs frames, Flags flags) const override {
    using namespace std::string_view_literals;
    if (flags.variant == kWithOldHello) frames.insert(frames.begin(), OldHello());
    for (std::string& frame : frames) {
      if (frame.size() > mongo::kBodyOffset) {
        if (flags.variant == kExhausting) {
          StoreLittle(&frame[mongo::kHeaderSize], mongo::kExhaustAllowed);
        } else if (flags.variant == kWithSequence) {
          frame += "\1\x13\0\0\0documents\0\5\0\0\0\0"sv;
        } else if (flags.variant >= kCompressedInTheSeed && flags.variant < kWithOldHello) {
          frame = mongo::CompressFrame(frame, flags.variant % kCompressors);
        }
      }
      frame = Part(flags, frame);
    }
    return frames;
  }

  std::string Dress(std::string frame, Flags flags, Flags /*first*/) const override {
    if (frame.size() < mongo::kHeaderSize) return frame;
    if (flags.mends_size) mongo::FinishFrame(frame);
    const bool compresses = flags.is_wrapped && flags.variant < kCompressors;
    return compresses ? mongo::CompressFrame(frame, flags.variant) : frame;
  }
};

class CqlWireTarget final : public WireTarget {
 public:
  CqlWireTarget() : WireTarget(Protocol::kCql) {}

 private:
  using FrameHeader = cql::FrameHeader;

  struct Agreement {
    std::uint8_t version;
    cql::Compression compression = cql::Compression::kNone;
    std::string_view compression_name;
    /// Otherwise the input brings its own.
    bool sends_startup = true;
  };

  static Agreement AgreementOf(Flags first) {
    constexpr std::array<Agreement, 6> kAgreements{{
        {cql::kVersion4, cql::Compression::kNone, "", /*sends_startup=*/false},
        {cql::kVersion4},
        {cql::kVersion4, cql::Compression::kLz4, "lz4"},
        {cql::kVersion4, cql::Compression::kSnappy, "snappy"},
        {cql::kVersion5},
        {cql::kVersion5, cql::Compression::kLz4, "lz4"},
    }};
    return kAgreements[first.variant % kAgreements.size()];
  }

  /// Version 5 widens the flags of a query, and adds a field to two other messages.
  static void MakeVersion5(std::string& frame) try {
    frame.front() = cql::kVersion5;
    const cql::Opcode opcode = FrameHeader::Parse(frame).opcode;
    cql::NotationReader body(std::string_view(frame).substr(FrameHeader::kSize));
    if (opcode == cql::Opcode::kPrepare) return cql::AppendInt(frame, 0);
    if (opcode != cql::Opcode::kQuery && opcode != cql::Opcode::kExecute) return;
    opcode == cql::Opcode::kQuery ? body.ReadLongString() : body.ReadString();
    const std::size_t options_at = frame.size() - body.rest().size();
    body.ReadShort();
    frame.insert(frame.size() - body.rest().size(), sizeof(std::int32_t) - 1, '\0');
    if (opcode == cql::Opcode::kExecute) frame.insert(options_at, sizeof(std::uint16_t), '\0');
  } catch (const cql::CqlError&) {  // NOLINT(bugprone-empty-catch): it was cut short on purpose.
  }

  static void Compress(std::string& frame, cql::Compression compression) {
    const std::string body = frame.substr(FrameHeader::kSize);
    FrameHeader header = FrameHeader::Parse(frame);
    header.flags |= cql::frame_flag::kCompressed;
    frame.clear();
    BeginFrame(frame, header);
    AppendCompressedBody(frame, compression, body);
    cql::EndFrame(frame, 0);
  }

  Inputs Vary(Inputs frames, Flags flags) const override {
    const Agreement agreement = AgreementOf(flags);
    Inputs parts;
    for (std::string& frame : frames) {
      if (frame.size() < FrameHeader::kSize) continue;
      const cql::Opcode opcode = FrameHeader::Parse(frame).opcode;
      if (opcode == cql::Opcode::kStartup && agreement.sends_startup) continue;
      if (agreement.version == cql::kVersion5) MakeVersion5(frame);
      // So that a change can also hit the compressed bytes.
      const bool is_compressed = opcode == cql::Opcode::kExecute && CompressesBodies(agreement);
      if (is_compressed) Compress(frame, agreement.compression);
      flags.is_wrapped = !is_compressed;
      parts.push_back(Part(flags, frame));
    }
    return parts;
  }

  static bool CompressesBodies(const Agreement& agreement) {
    return agreement.version == cql::kVersion4 && agreement.compression != cql::Compression::kNone;
  }

  std::string Greeting(Flags first) const override {
    const Agreement agreement = AgreementOf(first);
    if (!agreement.sends_startup) return {};
    std::vector<std::string_view> options{"CQL_VERSION", "3.0.0"};
    if (!agreement.compression_name.empty()) {
      options.insert(options.end(), {"COMPRESSION", agreement.compression_name});
    }
    std::string frame;
    cql::BeginFrame(frame, {.version = agreement.version, .opcode = cql::Opcode::kStartup});
    cql::AppendShort(frame, options.size() / 2);
    for (const std::string_view text : options) cql::AppendString(frame, text);
    cql::EndFrame(frame, 0);
    return frame;
  }

  std::string Dress(std::string frame, Flags flags, Flags first) const override {
    const Agreement agreement = AgreementOf(first);
    const bool has_header = frame.size() >= FrameHeader::kSize;
    if (has_header && flags.mends_size) cql::EndFrame(frame, 0);
    if (!flags.is_wrapped) return frame;
    if (has_header && CompressesBodies(agreement)) Compress(frame, agreement.compression);
    if (agreement.version == cql::kVersion4) return frame;
    std::string segments;
    cql::AppendSegments(segments, frame, agreement.compression == cql::Compression::kLz4);
    return segments;
  }
};

/// Our client speaks the binary protocol in frames. Without them, that is the buffered transport.
class ThriftTarget final : public WireTarget {
 public:
  ThriftTarget() : WireTarget(Protocol::kHbase) {}

 private:
  static constexpr std::uint8_t kWithCompactCall = 3;

  Inputs Vary(Inputs frames, Flags flags) const override {
    flags.is_wrapped = flags.variant % 2 == 0;
    if (flags.variant == kWithCompactCall) {
      // createTable("t", [{name: "f"}]), in the compact protocol.
      return {Part(flags, *FromHex("8221010b6372656174655461626c65180174191c1801660000"))};
    }
    for (std::string& frame : frames) frame = Part(flags, frame.substr(sizeof(std::uint32_t)));
    return frames;
  }

  std::string Dress(std::string frame, Flags flags, Flags /*first*/) const override {
    return flags.is_wrapped ? cql::Serialize<std::uint32_t>(frame.size()) + frame : frame;
  }
};

}  // namespace

std::unique_ptr<Target> MakeMongoWireTarget() { return std::make_unique<MongoWireTarget>(); }
std::unique_ptr<Target> MakeCqlWireTarget() { return std::make_unique<CqlWireTarget>(); }
std::unique_ptr<Target> MakeThriftTarget() { return std::make_unique<ThriftTarget>(); }

}  // namespace gemel::fuzz
