#pragma once

#include "engine/containers/zip.h"

// Each of our parsers, as a fuzzer drives it.
namespace dg::fuzz {

/// pt2, pickle, npy, tflite, tosa, pte, text and recipe.
std::vector<std::string> parserNames();

/// Reads the bytes, and runs any graph that they give. Gives the message of an internal error, or else an empty
/// string: to refuse the bytes is no fault.
std::string faultOn(const std::string& parser, ByteView bytes);

/// A pt2 fuzzer's input is its archive's JSON members as plain text, or nearly every mutation would fail at the CRC.
std::string membersAsText(const ZipReader& archive);

} // namespace dg::fuzz
