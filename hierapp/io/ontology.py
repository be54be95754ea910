from hierapp.model.ontology import cell_ontology

__all__ = ["cell_ontology"]
