#pragma once

#include "views/document/document.h"

#include <QWidget>

class QLabel;
class QPlainTextEdit;

// What the firmware must provide: memory, inputs and outputs, and kernels.
namespace dg {

class ResultTable;

class MemoryPanel : public QWidget {
    Q_OBJECT
public:
    explicit MemoryPanel(Document& document);

private:
    void listPeaks();
    void refresh();

    Document& m_document;
    QLabel *m_headline, *m_warning;
    ResultTable *m_peaks, *m_boundary;
    QPlainTextEdit* m_kernels;
};

} // namespace dg
