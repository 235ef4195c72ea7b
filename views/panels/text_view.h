#pragma once

#include "views/document/document.h"

#include <QPlainTextEdit>

// The current step in the text form.
namespace dg {

class TextView : public QPlainTextEdit {
    Q_OBJECT
public:
    explicit TextView(Document& document);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();
    void markSelection();

    Document& m_document;
    GraphPtr m_shown;
    LatestJob m_textJob;
};

} // namespace dg
