#pragma once

#include "views/document/document.h"

#include <QScrollArea>

class QVBoxLayout;

// The recipe's samples, labels and image settings.
namespace dg {

using RecipePath = Path Recipe::*;

class DataPanel : public QScrollArea {
    Q_OBJECT
public:
    explicit DataPanel(Document& document);

signals:
    void pathWanted(dg::RecipePath path, bool isFolder);

private:
    void addPath(QVBoxLayout& layout, const char* name, Path Recipe::* path, const QString& title,
                 const QString& whenEmpty);
    void addHoldOut(QVBoxLayout& layout);
    void addImageSettings(QVBoxLayout& layout);

    Document& m_document;
};

} // namespace dg
