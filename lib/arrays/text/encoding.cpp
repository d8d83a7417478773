#include "lib/arrays/text/encoding.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include "lib/arrays/bad_input.hpp"

namespace gpudiag {
namespace {

/// An output stream, as RapidJSON wants it.
struct StringStream {
    using Ch = char;
    std::string text;

    void Put(char c) { text.push_back(c); }  // NOLINT(readability-identifier-naming)
};

}  // namespace

Bytes decode_text(const std::string& name, const Bytes& file, const ReadHints& hints) {
    using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    if (file.view.empty()) {
        return file;
    }
    rapidjson::MemoryStream bytes(&file.view.front(), file.view.size());
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> text(bytes);
    if (!text.HasBOM()) {
        return file;
    }
    require_memory(name, 2 * file.view.size(), hints);
    const auto utf8 = std::make_shared<StringStream>();
    while (text.Peek() != 0 || bytes.Tell() < file.view.size()) {
        if (!ToUtf8::Transcode(text, *utf8)) {
            refuse_file(name, "it is not in the encoding that its byte order mark names",
                        "save it as UTF-8, or name it .bin if it is raw binary");
        }
    }
    return {.view = utf8->text, .owner = utf8};
}

}  // namespace gpudiag
