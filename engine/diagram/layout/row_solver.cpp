#include "engine/diagram/layout/row_solver.h"

#include "engine/support/process.h"
#include "engine/support/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>

namespace dg::layout {
namespace {

constexpr double kCellGap = 24, kPointsPerInch = 72;
constexpr size_t kLargePiece = 300, kHopelessPiece = 5000;
constexpr std::chrono::seconds kDeadline(5);

bool needsGraphviz(const Piece& piece) { return std::ssize(piece.cells) > piece.cells.back().row + 1; }

/// One line. It holds only numbers: no name from a model ever reaches Graphviz.
std::string dotText(const Piece& piece) {
    std::string text = fmt::format("digraph{{nodesep={:.3f};splines=none;{}node[shape=box,fixedsize=true,label=\"\"];",
                                   kCellGap / kPointsPerInch,
                                   piece.cells.size() > kLargePiece ? "nslimit=1;nslimit1=1;mclimit=0.2;" : "");
    for (size_t i = 0; i < piece.cells.size(); ++i)
        text += fmt::format("{}[width={:.3f}];", i, piece.cells[i].width / kPointsPerInch);
    for (const Piece::Link& link : piece.links)
        text += fmt::format("{}->{}[weight={}];", link.from, link.to, link.weight);
    return text + "}";
}

std::vector<double> numbersIn(const std::string& line) {
    std::vector<double> numbers;
    for (const std::string& word : split(line, ' '))
        std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    return numbers;
}

/// Pushes apart any cells of a row that overlap, keeping their order and their mean position.
void separate(const Piece& piece, std::vector<double>& centres) {
    std::vector<int> order(centres.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int cell) { return std::pair(piece.cells[cell].row, centres[cell]); });
    for (size_t first = 0, end = 0; first < order.size(); first = end) {
        double pushed = 0;
        for (end = first + 1; end < order.size() && piece.cells[order[end]].row == piece.cells[order[first]].row;
             ++end) {
            const int left = order[end - 1], cell = order[end];
            const double nearest =
                centres[left] + (piece.cells[left].width + piece.cells[cell].width) / 2 + kCellGap / 2;
            if (centres[cell] >= nearest) continue;
            pushed += nearest - centres[cell];
            centres[cell] = nearest;
        }
        for (size_t i = first; i < end; ++i) centres[order[i]] -= pushed / static_cast<double>(end - first);
    }
}

} // namespace

void RowSolver::askWorker(std::vector<std::string> questions, const Job& job) {
    // A crash may depend on the pieces before, so what is left gets one more try in a new process.
    for (int round = 0; round < 2 && !questions.empty(); ++round) {
        const ProcessResult result = runProcess({m_worker.string()}, join(questions, "\n") + "\n", kDeadline, job);
        const auto lines = split(result.output.substr(0, result.output.rfind('\n') + 1), '\n');
        size_t answered = std::min(lines.size(), questions.size());
        for (size_t i = 0; i < answered; ++i) m_answers[questions[i]] = numbersIn(lines[i]);
        if (result.ending == ProcessResult::Ending::TimedOut && answered < questions.size())
            m_answers[questions[answered++]] = {};
        questions.erase(questions.begin(), questions.begin() + static_cast<ptrdiff_t>(answered));
    }
    for (const std::string& question : questions) m_answers[question] = {};
}

std::vector<std::vector<double>> RowSolver::solve(const std::vector<Piece>& pieces, const Job& job, bool& isCentred) {
    const std::lock_guard lock(m_mutex);
    std::vector<std::string> texts, questions;
    for (const Piece& piece : pieces) {
        texts.push_back(needsGraphviz(piece) && piece.cells.size() < kHopelessPiece ? dotText(piece) : "");
        if (!texts.back().empty() && !m_answers.contains(texts.back())) questions.push_back(texts.back());
    }
    std::ranges::sort(questions);
    questions.erase(std::unique(questions.begin(), questions.end()), questions.end());
    askWorker(std::move(questions), job);

    std::vector<std::vector<double>> centres(pieces.size());
    for (size_t i = 0; i < pieces.size(); ++i) {
        if (!texts[i].empty()) centres[i] = m_answers[texts[i]];
        isCentred |= centres[i].empty() && needsGraphviz(pieces[i]) && !m_worker.empty();
        centres[i].resize(pieces[i].cells.size());
        separate(pieces[i], centres[i]);
    }
    return centres;
}

size_t RowSolver::solvedCount() const {
    const std::lock_guard lock(m_mutex);
    return std::ranges::count_if(m_answers, [](const auto& answer) { return !answer.second.empty(); });
}

} // namespace dg::layout
