#pragma once

#include "views/document/document.h"

#include <QScrollArea>

class QLineEdit;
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
    using Settings = std::map<std::string, std::string>;

    /// `set` may reject the text.
    QLineEdit* lineFor(const QString& name, const QString& example,
                       const std::function<std::string(const Recipe&)>& get,
                       const std::function<void(Recipe&, const std::string&)>& set);
    QLineEdit* lineFor(const QString& group, Settings Recipe::* settings, const char* key, const QString& example);
    void addCallSettings(QVBoxLayout& layout);
    void addAudioSettings(QVBoxLayout& layout);
    void addImageSettings(QVBoxLayout& layout);

    Document& m_document;
};

} // namespace dg
