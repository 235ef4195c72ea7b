#pragma once

#include "engine/support/files.h"
#include "engine/support/job.h"

#include <mutex>
#include <unordered_map>

// The part of layout that Graphviz does.
namespace dg::layout {

/// Cells in rows, with links only between neighbouring rows.
struct Piece {
    struct Cell {
        int row;
        double width;
    };
    struct Link {
        int from, to, weight;
    };
    /// In order of their rows.
    std::vector<Cell> cells;
    std::vector<Link> links;
};

/// Orders and spaces the cells of each row. Graphviz does this in a child process, because valid input can crash or
/// stall it; where it does, or is missing, each row is simply centred.
class RowSolver {
public:
    /// `worker` is the delegraph-layout program.
    explicit RowSolver(Path worker) : m_worker(std::move(worker)) {}

    /// The centre of each cell of each piece. Cells of a row never overlap. Sets `isCentred` if the worker has let any
    /// piece down.
    std::vector<std::vector<double>> solve(const std::vector<Piece>& pieces, const Job& job, bool& isCentred);
    /// How many distinct pieces Graphviz has placed so far.
    size_t solvedCount() const;

private:
    void askWorker(std::vector<std::string> questions, const Job& job);

    Path m_worker;
    mutable std::mutex m_mutex;
    /// By DOT text. Empty where Graphviz failed.
    std::unordered_map<std::string, std::vector<double>> m_answers;
};

} // namespace dg::layout
