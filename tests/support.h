#pragma once

#include "engine/accuracy/simulation.h"
#include "engine/cost/summary.h"

#include "engine/formats/open_module.h"
#include "engine/ops/registry.h"
#include "engine/support/text.h"
#include "engine/tune/findings.h"

#include <QTest>

/// Prints both texts in full when they differ.
#define COMPARE_TEXT(actual, expected)                                                                                 \
    do {                                                                                                               \
        const std::string actualText(actual), expectedText(expected);                                                  \
        QVERIFY2(actualText == expectedText, ("\n" + actualText + "\nexpected:\n" + expectedText).c_str());            \
    } while (false)
#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const std::string wholeText(text);                                                                             \
        QVERIFY2(wholeText.find(part) != std::string::npos, wholeText.c_str());                                        \
    } while (false)

namespace dg::test {

using Names = std::vector<std::string>;

Path sourceFolder();
Path fixture(const std::string& relative);
Path example(const std::string& name);
/// A program built beside the tests.
Path program(const std::string& name);
/// Adds a data row named `name` for each file with that extension in a fixture folder.
void addRowsFor(const std::string& folder, const std::string& extension, const std::string& prefix = {});

ModelPtr openModel(const Path& path, const std::string& method = {});
/// With this one method.
ModulePtr moduleOf(const ModelPtr& model);
ModelPtr modelOf(std::string_view text);
ModelPtr fixtureModel(const std::string& name);
CompilationPtr compiled(const ModelPtr& model, const Recipe& recipe = {}, const CompileSettings& settings = {});
Simulation simulated(const Compilation& compilation);

/// The message that `work` fails with; empty if it succeeds.
std::string errorOf(const std::function<void()>& work);
/// The largest difference, over the largest magnitude of `expected`. Infinities must be equal, and NaN equals nothing.
double relativeError(const Tensors& actual, const Tensors& expected);
/// The short op names of a graph, without inputs and constants, joined by spaces.
std::string opsOf(const Graph& graph);
const Graph& bodyOf(const Compilation& compilation, int partition = 0);
/// The rules that a node broke, joined by spaces.
std::string brokenRules(const Compilation& compilation, const std::string& node);

/// Checks the whole result of a pass, and that both graphs compute the same.
void expectRewrite(const Pass& pass, std::string_view before, std::string_view after);
void expectDecline(const Pass& pass, std::string_view text, const std::string& reason);

} // namespace dg::test
